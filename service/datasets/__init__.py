"""Parquet files under the data root, read a part at a time, here or on a Dask cluster."""
