"""Virtual cut-through switching (Kermani and Kleinrock), with credits and virtual channels."""
