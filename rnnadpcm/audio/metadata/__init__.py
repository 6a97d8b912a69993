"""What a file says about its audio: tags as text, and extras in the bytes of their own formats."""
