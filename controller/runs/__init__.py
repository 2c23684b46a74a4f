"""What a person does with a run: submit, cancel, resume, roll back, replay, export and delete it."""
