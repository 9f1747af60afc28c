# What the page on installing has users run.
debian pre-commit curl
