from django.template.loader import render_to_string

from policies.engine.rules import trace
from tests.support.scripts import session


def test_the_trace_names_a_scripts_lines_and_what_was_not_read():
    played = session({"<b>.sh": 'ls\npsql -c "DROP TABLE a"\nrm "notes'})
    page = render_to_string("shared/_trace.html", {"trace": trace(played.ask("sh '<b>.sh'"))})
    assert page.count("in &lt;b&gt;.sh, line 2") == 3  # The action, the command, the statement.
    assert "not read in full: unparsable" in page
    assert "<b>.sh" not in page
