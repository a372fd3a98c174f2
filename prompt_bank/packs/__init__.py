"""Shadow and sealed packs: the owner's private families, encrypted with age."""
