// Compiled Java code finds null pointers by faulting on them.
public class Faults {
    static int[] cells;

    static int read(int[] array) {
        return array[0];
    }

    public static void main(String[] arguments) {
        int caught = 0;
        for (int i = 0; i < 5000; i++) {
            try {
                read(cells);
            } catch (NullPointerException expected) {
                caught++;
            }
        }
        System.out.println("caught " + caught);
    }
}
