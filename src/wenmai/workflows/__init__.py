"""Jobs made of several parts."""
