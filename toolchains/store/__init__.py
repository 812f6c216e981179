"""The cache folder of installed components."""
