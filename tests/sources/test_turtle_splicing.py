"""A revert in Turtle, TriG, N-Triples or N-Quads changes only the text of what it reverts."""

import pytest

from tests.sources.rdf_splicing import assert_exact_undo, spliced, version

HEAD = "@prefix : <http://e.org/> .\n@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .\n\n"

TURTLE = {
    "literal": ":a :p «'one'¦'uno'» ; :q ‹01¦02› . # kept\n",
    "digits": ":a :p «1.50E0¦+7», ‹true¦false› .\n",
    "long string": ':a :p «"""x\n  # . y"""@EN¦"z"^^xsd:token» ;\n  :q ‹1¦2› .\n',
    "first object": ":a :p «1, ¦»2‹¦, 3› .\n",
    "middle object": ":a :p 1,\n    «2,\n    ¦»3 ;\n  :q ‹1¦2› .\n",
    "last object": ":a :p 1« , 2¦» ; :q ‹1¦2› .\n",
    "deleted and changed objects": ":a :p «1, ¦»2, «3¦4», 5, «6, ¦»‹7¦8› .\n",
    "first predicate": ":a «a :T ;\n    ¦»:p ‹1¦2› .\n",
    "middle predicate": ":a a :T ;\n«    :p 1 ;\n¦»    :q ‹1¦2› .\n",
    "last predicate": ":a a ‹:T¦:U›« ;\n    :p 1¦» .\n",
    "trailing semicolons": ":a\n\t:p ‹1¦2› ;\n«\t:q 1 ;\n¦»\t.\n",
    "only predicate replaced": ":a «:p¦:q» 1‹¦ ; :r 2› .\n",
    "repeated predicate": ":a :p 1 ;\n«   :p 2 ;\n¦»   :p ‹3¦4› .\n",
    "comma first": ":a :p 1\n«  , 2\n¦»  , ‹3¦4›\n  .\n",
    "line with comment": ":a :p 1 ; # one\n«   :q 2 ; # two\n¦»   :r ‹3¦4› . # three\n",
    "last line with comment": ":a :p ‹1¦0› «; # one\n   :q 2 . # two¦. # one»\n:b :p 1 .\n",
    "comment stays": ":a :p 1«, 2¦» ; # both\n   :r ‹3¦4› .\n",
    "subject with comment": ":a :p 1 .\n\n«# b\n:b :p 2 ;\n  :q 3 .\n\n¦»# c\n:c :p ‹1¦2› .\n",
    "section stays": ":a :p 1 .\n\n# Section\n\n«# b\n:b :p 2 .\n\n¦»:c :p ‹1¦2› .\n",
    "first subject": "«:a :p 1 .\n\n¦»:b :p ‹1¦2› .\n",
    "last subject": ":a :p ‹1¦2› .\n«\n:b :p 1 . # b\n¦»",
    "only subject": "«:a :p 1 .\n¦»",
    "no final newline": ":a :p ‹1¦2› .«\n:b :p 1 .¦»",
    "renamed subject": ":x :p ‹1¦2› .\n\n«# a\n:a¦# b\n:b» :p 1 ;\n  :q 2 .\n\n:y :p 1 .\n",
    "several places": ":a :p 1 .\n:b :p ‹1¦2› .\n«:a :q 2 .\n¦»:a :r 3 .\n",
    "stated twice": ":a :q 0« ; :p 1¦» .\n:b :p ‹1¦2› .\n«:a :p 1 .\n¦»",
    "objects on lines": ":a\n\t:p« 1 ¦\n\t\t1 ,\n\t\t2\n\t\t»;\n\t:q ‹1¦2› ;\n\t.\n",
    "later comment": ":a :p 1 .\n‹¦# later\n›:c :p 1 .\n«:b :p 1 .\n¦»:d :p 1 .\n",
    "in brackets": ":a :p [ :v «1¦2» ; :w [ :x ‹1¦2› ] ], [ :v 3 ] .\n",
    "predicate in brackets": ":a :p [\n  :v ‹1¦2› ;\n«  :w 2 ;\n¦»] .\n",
    "brackets": ":a :p [ :v ‹1¦0› ]«, [ :v 2 ; # two\n :w ( 1 ) ]¦», [ :v 3 ] .\n",
    "empty brackets": ":a :p [« :v 1 ¦»] ; :q ‹1¦2› .\n",
    "anonymous subject": "[] :dose «5¦500» ; :note ‹'x'¦'y'› .\n[] :dose 5 .\n",
    "bracket subject": "[ :p «1¦2» ; :r 1 ] :q ‹1¦2› .\n",
    "whole anonymous subject": "[ :p 1 ] .\n«[ :p 2 ; :q 'two' ] .\n¦»[ :p 3 ] .\n:a :p ‹1¦2› .\n",
    "list item": ":a :p ( 1 «2¦'two'» ‹3¦4› ) .\n",
    "list start": ":a :p ( «0 ¦»1 2 ‹3¦4› ) .\n",
    "list middle": ":a :p (\n  :x\n«  [ :v 1 ]\n¦»  :y\n  [ :v ‹1¦2› ]\n) .\n",
    "list end": ":a :p ( ‹1¦0› 2« 3 4¦» ) .\n",
    "list emptied": ":a :p («1¦») ; :q ‹1¦2› .\n",
    "nested list": ":a :p ( ( «1 ¦»2 ) ( ‹3¦4› ) ) .\n",
    "list subject": "( 1 2 ) :p «1¦2» ; :q ‹1¦2› .\n",
    "labelled": ":a :p _:x .\n:b :p _:x .\n_:x :v «1¦2» ; :w ‹1¦2› .\n",
    "labelled comes": ":a :q ‹1¦2›« ; :p _:n1¦» .\n«_:n1 :v 1 .\n¦»:b :p _:n2 .\n",
    "shared": ":a :p _:x .\n«:b :p _:x .\n¦»_:x :v ‹1¦2› .\n",
    "cycle": "_:x :p _:y .\n_:y :p _:x ; :v «1¦2» ; :w ‹1¦2› .\n",
    "prefix": "«@prefix n: <http://n.org/> .\n¦»:a :p ‹1¦2›« ; n:p 1¦» .\n",
    "base": "BASE <http://e.org/d/>\n<a> :p «<../b>¦<#c>», ‹1¦2› .\n",
    "escaped name": ":a\\-b :p «1¦2» .\n<http://e.org/\\u0061> :p «'é'¦'\\u00e8'», ‹1¦2› .\n",
    "minified": ':a :p «"x"¦:y»;:q ‹1¦2›«,3¦».«<urn:b> :p"y".¦»<urn:c> :p 1.',
    "triple term": ":a :p <<( :s :p «1¦2» )>> ; :q ‹1¦2› .\n",
    "reified": "<< :s :p :o >> :by «:x¦:y» ; :at ‹1¦2› .\n",
    "in annotation": ":s :p :o {| :by «:x¦:y» ; :at ‹1¦2› |} .\n",
    "annotation": ":s :p :o« ~ :r {| :by :x |}¦» ; :q ‹1¦2› .\n",
    "named reifier": ":s :p :o ~ :r {| :by «:x¦:y» |} ; :q ‹1¦2› .\n",
    "annotated object": ":s :p «:o¦:n» {| :by :x ; :at ‹1¦2› |} .\n",
}
TRIG = {
    "one graph of two": ":g { :a :p «1¦2» . }\n:h { :a :p 1 ; :q ‹1¦2› }\n",
    "statement": "GRAPH :g {\n  :a :p ‹1¦2› .\n«  :b :p 1 . # b\n¦»}\n",
    "no full stop": ":g { :a :p ‹1¦2›« . :b :p 1¦» }\n",
    "graph": ":a :p ‹1¦2› .\n\n«:g {\n  :a :p 1 .\n  :b :p [] .\n}\n\n¦»{ :c :p 1 }\n",
    "blank graph": "_:g { :a :p «1¦2», ‹3¦4› }\n",
    "anonymous graph": "[] { :a :p «1¦2», ‹3¦4› }\n",
}
LINES = {
    "object": '<a:a>\t<a:p>  «"\\u00e9"¦"x"@en» . # c\n<a:a> <a:q> "‹1¦2›" .\n',
    "line": '# top\n<a:a> <a:p> "‹1¦2›" .\n«<a:b> <a:p> "1.".\n¦»<a:c> <a:p> <a:d> .\n',
    "first line": '«<a:b> <a:p> "1" .\n¦»<a:c> <a:p> "‹1¦2›" .\n',
    "last line": '<a:c> <a:p> "‹1¦2›" .\n«<a:c> <a:p> "3" .\n¦»',
    "only line": '«<a:c> <a:p> "3" .\n¦»',
    "blank": '<a:a> <a:p> _:n.1 .\n_:n.1 <a:v> "«1¦2»" .\n_:n.1 <a:w> "‹1¦2›" .\n',
    "blank comes": '«<a:a> <a:p> _:k .\n¦»<a:c> <a:p> "‹1¦2›" .\n«_:k <a:v> "1" .\n¦»',
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("case", TURTLE)
def test_turtle_is_undone_exactly(tmp_path, case, newline):
    assert_exact_undo(tmp_path, "ttl", (HEAD + TURTLE[case]).replace("\n", newline))


@pytest.mark.parametrize("case", TRIG)
def test_trig_is_undone_exactly(tmp_path, case):
    assert_exact_undo(tmp_path, "trig", HEAD + TRIG[case])


@pytest.mark.parametrize("case", LINES)
def test_lines_are_undone_exactly(tmp_path, case):
    assert_exact_undo(tmp_path, "nt", LINES[case])
    assert_exact_undo(tmp_path, "nq", LINES[case].replace(" .\n", " <a:g> .\r\n"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_the_encoding_stays(tmp_path, encoding):
    text = HEAD + ":é :p «'ü'¦'𝄞'» ; :q ‹1¦2› .\n"
    assert_exact_undo(tmp_path, "ttl", text, encode=lambda it: it.encode(encoding))


def test_returning_text_takes_the_prefixes_and_indentation_of_a_reformatted_file(tmp_path):
    earlier = HEAD + ":a :p 1 .\n\n# b\n:b :p 'x' ;\n  :q [\n    :v 01 ] .\n\n:c :p 1 ;\n  :q 2 .\n"
    head = (
        "PREFIX e: <http://e.org/>\r\nPREFIX : <urn:other:>\r\n\r\ne:c e:q 2;\r\n\te:p 1.\r\n\r\n"
    )

    result = spliced(tmp_path, "ttl", head + "e:a e:p 1.\r\n", earlier, [earlier])

    block = "e:a e:p 1.\r\n\r\n# b\r\ne:b e:p 'x' ;\r\n\te:q [\r\n\t\te:v 01 ] .\r\n"
    assert result.decode() == head + block


def test_a_line_that_was_left_out_as_damaged_stays(tmp_path):
    text = '<a:a> <a:p> "torn\n«<a:a> <a:p> "1" .\n¦»<a:a> <a:p>\n<a:a> <a:q> "«1¦2»" .\n'
    before, after = version(text, 0, 0), version(text, 1, 0)
    assert spliced(tmp_path, "nt", after, before, [before], salvage=True).decode() == before


def test_names_do_not_run_together_in_a_minified_file(tmp_path):
    result = spliced(tmp_path, "ttl", HEAD + ':a :p"x".:b :p 1.', HEAD + ":a :p :y . :b :p 1.")
    assert result.decode() == HEAD + ":a :p :y .:b :p 1."


def test_a_triple_that_was_stated_twice_is_so_again(tmp_path):
    text = HEAD + ":a :p 1 ; :q ‹1¦2› .\n:b :p 1 .\n:a :p «01, 1¦01, 2» ; :r 1 .\n"
    assert_exact_undo(tmp_path, "ttl", text, sides=(0,))


def test_with_one_original_a_comment_goes_only_if_it_is_about_what_goes(tmp_path):
    text = HEAD + ":a :p 1 .\n\n‹¦# Later section\n\n›«¦# b\n:b :p 1 . # one\n\n»:c :p 1 .\n"
    assert_exact_undo(tmp_path, "ttl", text, sides=(0,), originals=1)


def test_without_originals_new_text_follows_the_style_of_the_file(tmp_path):
    present = HEAD + ":a\n\t:p 1 ;\n\t:q 'x'^^xsd:string ;\n\t.\n\n:b\n\t:p 1 ;\n\t.\n"
    wanted = (
        HEAD + ':a\n\t:p 1 ;\n\t:q "y"^^xsd:string ;\n\t.\n\n'
        ":b\n\t:p 1 ;\n\t:r [\n\t\t:v ( 1 :x )\n\t] ;\n\t.\n\n:c\n\ta :T ;\n\t:p true ;\n\t.\n"
    )
    assert spliced(tmp_path, "ttl", present, wanted).decode() == wanted


def test_without_originals_no_comment_is_removed(tmp_path):
    present = HEAD + ":a :p 1 ; # one\n  # above\n  :q 2 . # two\n# b\n:b :p 1 .\n"
    result = spliced(tmp_path, "ttl", present, HEAD + ":a :p 1 .")
    assert result.decode() == HEAD + ":a :p 1 . # one\n  # above\n  # two\n# b\n"


def test_an_anonymous_node_that_becomes_shared_gets_a_free_label(tmp_path):
    present = HEAD + ":a :p [ :v 1 ] .\n:b :p 1 .\n_:b1 :p 2 .\n"
    wanted = HEAD + ":a :p _:b2 .\n_:b2 :v 1 .\n:b :p 1, _:b2 .\n_:b1 :p 2 .\n"
    assert spliced(tmp_path, "ttl", present, wanted).decode() == wanted
