"""What tells a lab's switches how to forward."""
