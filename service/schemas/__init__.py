"""The contract: what requests hold and what answers do."""
