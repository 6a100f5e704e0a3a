"""Raw values to roles and encoded fields."""
