"""The default method: evidence weighed by rarity, change and kinship."""
