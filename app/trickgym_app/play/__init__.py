"""People at the table: what the terminal and the browser share, and the terminal itself."""
