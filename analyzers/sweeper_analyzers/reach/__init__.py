"""What reaches a file or a definition, and what is left unused once some code goes."""
