format: 2
title: Let handlers serve any namespace with '*'
difficulty: hard
origin:
  address: https://github.com/miguelgrinberg/python-socketio
  commit: 0aa8683a3b13f5175fea70e52f889297d605b2bc
  solved: 801241378ec6cbbaef6490399220b00473f66d34
tests:
  tests/async/test_client.py: 72
  tests/async/test_server.py: 75
  tests/common/test_client.py: 86
  tests/common/test_server.py: 78
