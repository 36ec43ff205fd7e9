"""What every task needs to run a model without PyTorch."""
