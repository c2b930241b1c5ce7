"""The choice among candidates, error bars, rivals and the verdict."""
