"""The weighted similarities of the temporal linkage paper."""
