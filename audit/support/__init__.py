"""What every layer's background work needs: outbound HTTP, encryption and worker lanes."""
