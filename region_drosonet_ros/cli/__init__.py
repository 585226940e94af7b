"""The commands, one file each. They import heavy libraries only once they run."""
