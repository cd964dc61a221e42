"""A trained model: its encoder, its fitted estimator, what it knows of its errors, and its stored form."""
