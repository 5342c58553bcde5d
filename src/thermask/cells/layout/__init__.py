"""Where the cells are: busbars, cloth, electrolyte and each electrode, from the scene's geometry.

Inside this package cells run along x. Pixel centres lie on whole numbers.
"""
