"""What all the tests share. `conftest.py` hands it out as fixtures.

- `assignment`: a course's folder, and the `turnstone` commands that are given in it.
- `server`: a running `turnstone serve`. `ladder` and `network` build on those two.
- `reader`: a shell that follows a page of the manual.
- `certificates`, `made_up_class`, `messy_class` and `nim_class`: files to test with.
"""
