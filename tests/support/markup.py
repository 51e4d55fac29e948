"""Pieces of documents that are likeliest to be slow when repeated."""

OPENINGS = {
    "md": ("x ", "---\n", "---\nrules:\n", "|a|b|\n|-|-|\n"),
    "html": ("", "<table><tr><th>a<th>b<tr>", "<ol>", "<style>p b, i ~ i, :nth-child(2) {display:none}</style>"),
    "txt": ("",),
}
PIECES = (
    *("[", "[a](", "<", "<a ", "<!--", "*a ", "~~a ", "&", "|", "|1|2|\n", "- a\n", "1. a\n", "    a\n", "k: v\n"),
    *("\n", " ", "a\t", "(i) a\n\n", "[^a]", "[^a]: x\n", "\u0301\u0316", "1,", "$1", "a:", "<br>", "<i>a</i>"),
    *("<sup>1</sup>", "<p><sup>1</sup>x", "<a href=x>y</a>", "<a href=#n>[1]</a>", "<p id=n>x", "<li>x", "<dt>a<dd>b"),
    *("<h1>x</h1>", "<td colspan=999999999>x", "<td rowspan=999999999>x", "<tr>", "<tr><td>a<td>b", "<ul></ul>"),
)
