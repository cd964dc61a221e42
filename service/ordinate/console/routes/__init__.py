"""The pages and their forms. A route translates and delegates."""
