"""Which record is which in two states, and the three-way merge of states. It reads only blocks."""
