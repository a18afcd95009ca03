"""Making models. Nothing that denoises imports this package."""
