"""The live view of a lab: a web server on loopback, and the page that it serves."""
