"""What a model says of itself. The API answers with these types, and stored models hold them."""
