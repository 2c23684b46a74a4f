"""The program that runs inside the sandbox, beside the app. It imports nothing else of Maestro's."""
