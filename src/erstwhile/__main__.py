"""`python -m erstwhile`"""

from erstwhile.cli import main

main()
