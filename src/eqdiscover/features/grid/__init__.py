"""What the feature builders for grids share: noise, repairs and stencils."""
