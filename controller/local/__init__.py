"""`maestro run` on one machine: a controller thread, a worker process and the terminal."""
