"""What a run may cost, and what each call has cost."""
