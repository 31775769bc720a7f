"""What every service shares: accounts, time, validation, paging, faults and the call log."""
