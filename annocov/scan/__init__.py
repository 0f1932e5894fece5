"""Extract plain facts from the source text of one file. No other package uses libcst."""
