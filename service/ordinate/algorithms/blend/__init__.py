"""A weighted mean of fitted models. The search chooses and fits them."""
