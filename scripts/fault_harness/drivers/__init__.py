"""The clients. Each protocol has a process, which prints the records of its calls and judges none of them."""
