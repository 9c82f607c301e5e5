// The source file through which test_headers.py compiles headers, which it names with -include.
