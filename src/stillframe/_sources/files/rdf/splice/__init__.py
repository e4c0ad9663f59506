"""Changing an RDF file by replacing only the text of the triples that change.

One procedure serves all six syntaxes:

1. `quads` turns the record changes into quads to remove and to add.
2. A syntax's `RdfDocument` finds the statements concerned, and parses them into a tree of parts.
3. `blank_lookup` finds the changed blank nodes in the file, and `blank_matching` pairs them with
   the wanted ones, so that an edit inside a blank node is an edit of one quad.
4. `revision` marks the parts that go. `returning` copies what it can from earlier versions, and
   `composing` writes the rest in the file's style.
5. `text_edits` and `gaps` turn that into bytes, with the right punctuation and comments.
"""
