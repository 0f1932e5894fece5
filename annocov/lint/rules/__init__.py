"""One lint rule per module. Each defines `find_violations`, and `attach_fixes` if its fixes need more analysis."""
