"""Programs that turn a model into what a peer reads. Each takes SOURCE TARGET CASE; forms.py says where it runs."""
