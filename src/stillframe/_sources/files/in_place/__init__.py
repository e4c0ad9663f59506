"""What the splicers of the property-graph formats share.

A format presents a file as lists of items, each of which reads as one record (`finding.py`).
`planning.py` decides which items change, which go, and where new ones go. `respelling.py` decides
which of an item's own fields change. The modules in `syntax` then edit the text.
"""
