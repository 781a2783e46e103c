"""What nbspark is compared with: each is the script that a careful user of that tool would write."""
