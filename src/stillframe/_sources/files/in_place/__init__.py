"""What the splicers of the property-graph formats share.

A format presents a file as lists of items, each of which reads as one record (`record_lists.py`).
`matching.py` finds the present and the earlier item of each record that changes, and `planning.py`
decides where new items go. `respelling.py` decides which of an item's own fields change. The
modules in `syntax` then edit the text.
"""
