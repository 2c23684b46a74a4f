format: 2
title: Return native values from macros in a native environment
difficulty: medium
changes_interface: true
origin:
  address: https://github.com/pallets/jinja
  commit: b285d0c2e65f546d340b7cac75dbb9f74267bc23
  solved: 2903565262e6c8971e612a2717feb430e284e4ac
tests:
  tests/test_nativetypes.py: 26
