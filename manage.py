#!/usr/bin/env python3
from deploy.cli import main

if __name__ == "__main__":
    main()
