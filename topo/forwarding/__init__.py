"""Routing functions and the forwarding tables that they give."""
