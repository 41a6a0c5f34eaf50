"""Tables of levels: delimited text and workbooks, wide and long."""
