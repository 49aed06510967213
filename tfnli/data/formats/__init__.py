"""One module for each way of storing rows. Each returns a `Table`."""
