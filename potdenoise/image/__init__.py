"""What arrays and files both become: pages of lazy pixels, along named axes."""
