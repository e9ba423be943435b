"""What a figure can be of, and how each is written."""

POINTS, WINS, EXPLOITABILITY = "points", "wins", "exploitability"
UNITS = {POINTS: "points a deal", WINS: "share of wins", EXPLOITABILITY: "exact exploitability"}
FORMATS = {POINTS: "+.2f", WINS: ".1%", EXPLOITABILITY: ".3f"}
